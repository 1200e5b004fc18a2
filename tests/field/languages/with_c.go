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
*/
import "C"

//go:noinline
func foreign() int {
	return int(C.work_in_c())
}
