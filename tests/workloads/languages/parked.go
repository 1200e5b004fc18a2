// Goroutines that wait in every way.
//
//	parked         prints the runtime's own profile of them, and stays
//	parked churn   the same, beside some whose stacks keep growing, shrinking and moving
//	parked timed   waits in three functions in turn, and prints their times in nanoseconds
//	parked N       parks so many more
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

type account struct {
	balance int
	lock    sync.Mutex
}

var (
	never   = make(chan int)
	catalog sync.Mutex
	spares  sync.WaitGroup
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

//go:noinline
func (a *account) audit() {
	a.lock.Lock()
	defer a.lock.Unlock()
	time.Sleep(time.Hour)
}

//go:noinline
func (a *account) pay() {
	a.lock.Lock()
	a.balance++
	a.lock.Unlock()
}

//go:noinline
func reindex() {
	catalog.Lock()
	<-never
	catalog.Unlock()
}

//go:noinline
func search() {
	catalog.Lock()
	fmt.Println("found")
	catalog.Unlock()
}

func spare() {
	spares.Done()
	select {
	case <-never:
	case <-time.After(time.Hour):
	}
}

func leak() { make(chan int) <- 1 }

func awaitGroup() {
	var group sync.WaitGroup
	group.Add(1)
	group.Wait()
}

func awaitCondition() {
	condition := sync.NewCond(&sync.Mutex{})
	condition.L.Lock()
	condition.Wait()
}

func listen() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	_, err = net.Dial("tcp", listener.Addr().String())
	check(err)
	for {
		client, err := listener.Accept()
		check(err)
		go client.Read(make([]byte, 1))
	}
}

// Only odd calls even, and only even calls odd.
//
//go:noinline
func odd(depth int) int {
	var room [40]int
	if depth == 0 {
		time.Sleep(time.Duration(rand.Intn(100)) * time.Microsecond)
		return 0
	}
	return even(depth-1) + room[depth%40]
}

//go:noinline
func even(depth int) int { return odd(depth) + 1 }

func churn() {
	odd(rand.Intn(50))
	if rand.Intn(500) == 0 {
		runtime.GC()
	}
	go churn()
}

func pause(most int) { time.Sleep(time.Duration(rand.Intn(most*1000)) * time.Microsecond) }

// Keeps the process from being wholly at rest, which would cost less to watch.
func tick() {
	for {
		pause(200)
	}
}

func fetchPrices() { pause(90) }
func fetchStock()  { pause(30) }
func fetchUser()   { pause(10) }

func timed() {
	var clocks [3]int64
	var group sync.WaitGroup
	for i := 0; i < 8; i++ {
		group.Add(1)
		go func() {
			for end := time.Now().Add(8 * time.Second); time.Now().Before(end); {
				for step, fetch := range []func(){fetchPrices, fetchStock, fetchUser} {
					start := time.Now()
					fetch()
					atomic.AddInt64(&clocks[step], int64(time.Since(start)))
				}
			}
			group.Done()
		}()
	}
	group.Wait()
	check(json.NewEncoder(os.Stdout).Encode(map[string]int64{"main.fetchPrices": clocks[0],
		"main.fetchStock": clocks[1], "main.fetchUser": clocks[2]}))
}

func isSettled(profile *bytes.Buffer) bool {
	time.Sleep(50 * time.Millisecond)
	profile.Reset()
	check(pprof.Lookup("goroutine").WriteTo(profile, 2))
	return !bytes.Contains(profile.Bytes(), []byte("[runnable")) &&
		!bytes.Contains(profile.Bytes(), []byte("[syscall")) &&
		bytes.Count(profile.Bytes(), []byte("[running")) == 1
}

func start(count int, functions ...func()) {
	for _, function := range functions {
		for i := 0; i < count; i++ {
			go function()
		}
	}
}

func main() {
	mode := append(os.Args, "")[1]
	if mode == "timed" {
		timed()
		return
	}
	var profile bytes.Buffer
	savings := &account{}
	go savings.audit()
	start(1, reindex, awaitGroup, awaitCondition, listen)
	for !isSettled(&profile) {
	}
	for i := 0; i < 3; i++ {
		go savings.pay()
	}
	start(2, search)
	spares.Add(20)
	start(20, spare)
	start(150, leak)
	for !isSettled(&profile) {
	}
	more, _ := strconv.Atoi(mode)
	spares.Add(more)
	start(more, spare)
	spares.Wait()
	if more > 0 {
		go tick()
	}
	if mode == "churn" {
		start(16, churn)
	}
	check(json.NewEncoder(os.Stdout).Encode(profile.String()))
	<-never
}
