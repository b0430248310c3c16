// Package compat tests the gateway with real clients and a real model server. It is a module of its
// own so that the product doesn't depend on them.
package compat
