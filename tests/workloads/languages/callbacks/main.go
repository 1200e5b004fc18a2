// Calls C, which calls Go, twice over. Then a thread that C started calls Go.
package main

/*
void call_down(int levels);
void work_in_c(void);
void run_thread(void);
*/
import "C"
import "time"

var sink int

//go:noinline
func spin() {
	for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
		for i := 0; i < 100000; i++ {
			sink += i
		}
	}
}

//go:noinline
func work() { spin() }

//go:noinline
func workForThread() { spin() }

//export Down
func Down(levels C.int) {
	switch {
	case levels > 0:
		C.call_down(levels - 1)
	case levels == 0:
		work()
		C.work_in_c()
	default:
		workForThread()
	}
}

func main() {
	C.call_down(1)
	C.run_thread()
}
