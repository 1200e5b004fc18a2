package main

func foreign() int {
	return 0
}
