// Writes Go's own profiles of itself: profiled CPU-FILE HEAP-FILE
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte
var sum uint64

// churn mixes bits for a while.
func churn() {
	for i := uint64(1); i < 150000000; i++ {
		sum += sum%i + i
	}
}

// hoard keeps 64 MiB.
func hoard() {
	for i := 0; i < 64; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		log.Fatal(err)
	}
	return file
}

func main() {
	if err := pprof.StartCPUProfile(create(os.Args[1])); err != nil {
		log.Fatal(err)
	}
	churn()
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	if err := pprof.WriteHeapProfile(create(os.Args[2])); err != nil {
		log.Fatal(err)
	}
}
