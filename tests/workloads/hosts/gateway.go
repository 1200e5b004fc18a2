// A service on goroutines: gateway PORT BACKEND_PORT
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

var checksum uint64

//go:noinline
func scoreOffers() {
	for i := uint64(0); i < 10000000; i++ {
		checksum = checksum*31 + i
	}
}

func score(http.ResponseWriter, *http.Request) {
	start := time.Now()
	scoreOffers()
	fmt.Println(time.Since(start).Nanoseconds())
}

func askBackend(http.ResponseWriter, *http.Request) {
	if answer, err := http.Get("http://127.0.0.1:" + os.Args[2] + "/slow"); err == nil {
		io.Copy(io.Discard, answer.Body)
		answer.Body.Close()
	}
}

func main() {
	http.HandleFunc("/hello", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/hot", score)
	http.HandleFunc("/backend", askBackend)
	http.ListenAndServe("127.0.0.1:"+os.Args[1], nil)
}
