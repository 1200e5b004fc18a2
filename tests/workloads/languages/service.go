// An HTTP service that is its own client, with garbage to collect and, if built so, calls of C.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"time"
)

var kept [][]byte

func mix(sum, i int) int {
	// An emulator takes interrupts only at branches, so this needs some of its own.
	for j := 0; j < 8; j++ { // the inlined line
		sum = sum*31 + i // the inlined line
	}
	return sum
}

//go:noinline
func checksum(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum = mix(sum, i) // the line that calls mix
	}
	return sum
}

//go:noinline
func allocate() {
	kept = kept[:0]
	for i := 0; i < 5; i++ {
		kept = append(kept, make([]byte, 70000))
	}
}

//go:noinline
func readClock() {
	for i := 0; i < 500; i++ {
		time.Now()
	}
}

//go:noinline
func traceSelf() {
	runtime.Stack(make([]byte, 4096), false)
}

func handle(w http.ResponseWriter, r *http.Request) {
	allocate()
	readClock()
	traceSelf()
	fmt.Fprint(w, checksum(100000)+foreign())
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	go http.Serve(listener, http.HandlerFunc(handle))
	fmt.Println("ready")
	for {
		response, err := http.Get("http://" + listener.Addr().String())
		if err != nil {
			panic(err)
		}
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}
