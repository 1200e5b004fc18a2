package main

/*
#include <unistd.h>

__attribute__((noinline)) static int work_in_c(void)
{
	volatile int sum = 0;

	for (int i = 0; i < 500000; i++)
		sum += i;
	usleep(2000);
	return sum;
}

__attribute__((noinline)) static int doze_in_c(void)
{
	return sleep(3600) + 1;
}
*/
import "C"
import "time"

//go:noinline
func doze() {
	C.doze_in_c()
}

func init() {
	go doze()
	time.Sleep(100 * time.Millisecond)
}

//go:noinline
func foreign() int {
	return int(C.work_in_c())
}
