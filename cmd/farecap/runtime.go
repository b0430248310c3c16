package main

import (
	"os"
	"runtime"
	"sync"
)

// heapFloor is never touched, so it takes no memory. It only spaces out collections while the heap is
// small, which GOGC can't do without also inflating a large one.
const heapFloor = 16 << 20

// addSpareProcessor raises Go's default GOMAXPROCS by one. A goroutine keeps its processor for a while when it waits for the
// disk inside SQLite, as the ledger's writer does in every commit, and a core would be idle meanwhile.
var addSpareProcessor = sync.OnceFunc(func() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)
	}
})
