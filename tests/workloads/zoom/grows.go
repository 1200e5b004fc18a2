// Four goroutines go 100 calls deep, which moves their stacks, and sleep there, after which they
// may be on another thread.
package main

import (
	"fmt"
	"os"
	"runtime"
	"time"
)

type walker struct{ seed int }

//go:noinline
func (w *walker) descend(depth int) int {
	var room [64]int
	room[depth%64] = w.seed
	if depth == 0 {
		runtime.GC()
		time.Sleep(20 * time.Millisecond)
		return w.seed
	}
	return w.descend(depth-1)*3%1000 + room[(depth*7)%64]
}

func main() {
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
	results := make(chan int)
	for i := 1; i <= 4; i++ {
		go func(w *walker) { results <- w.descend(99) }(&walker{i})
	}
	fmt.Println(<-results + <-results + <-results + <-results)
	os.Exit(7)
}
