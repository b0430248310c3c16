package main

type stripeCommands struct{}
