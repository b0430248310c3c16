package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by make dist. Other builds have the version that Go gave the module.
var version string

type versionCommand struct{}

func (versionCommand) Run() error {
	build, _ := debug.ReadBuildInfo()
	_, err := fmt.Println("farecap", cmp.Or(version, build.Main.Version), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}
