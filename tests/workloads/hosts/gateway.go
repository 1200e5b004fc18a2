// A service on goroutines: gateway PORT BACKEND_PORT
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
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

var (
	stock       sync.Mutex
	prices      sync.RWMutex
	connections = make(chan bool, 1)
	jobs        = make(chan bool)
)

func writeLedger() { time.Sleep(200 * time.Millisecond) }

func reserveStock(http.ResponseWriter, *http.Request) {
	stock.Lock()
	writeLedger()
	stock.Unlock()
}

func scoreInTurn(http.ResponseWriter, *http.Request) {
	stock.Lock()
	defer stock.Unlock()
	scoreOffers()
}

func reloadPrices() {
	prices.Lock()
	defer prices.Unlock()
	time.Sleep(2 * time.Second)
}

func quote(http.ResponseWriter, *http.Request) {
	prices.RLock()
	defer prices.RUnlock()
}

func keepReloading(http.ResponseWriter, *http.Request) {
	go func() {
		for {
			reloadPrices()
			time.Sleep(100 * time.Millisecond)
		}
	}()
}

func runQuery(http.ResponseWriter, *http.Request) {
	connections <- true
	time.Sleep(200 * time.Millisecond)
	<-connections
}

func tidy() {
	for {
		time.Sleep(50 * time.Millisecond)
	}
}

func main() {
	for i := 0; i < 200; i++ {
		go func() { <-jobs }()
	}
	go tidy()
	http.HandleFunc("/lock", reserveStock)
	http.HandleFunc("/hot-lock", scoreInTurn)
	http.HandleFunc("/reload", keepReloading)
	http.HandleFunc("/quote", quote)
	http.HandleFunc("/pool", runQuery)
	http.HandleFunc("/hello", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/hot", score)
	http.HandleFunc("/backend", askBackend)
	http.ListenAndServe("127.0.0.1:"+os.Args[1], nil)
}
