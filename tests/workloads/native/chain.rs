// chain.c in Rust.
use std::time::Duration;

const MS: i64 = 1_000_000;

extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

#[inline(always)]
fn cpu_ns() -> i64 {
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    let mut time = [0; 2];
    unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time[0] * 1000 * MS + time[1]
}

// After a call, this keeps the caller on the stack.
#[inline(always)]
fn keep() {
    unsafe { std::arch::asm!("") };
}

#[inline(always)]
fn spend(ms: i32) {
    for _ in 0..ms {
        let end = cpu_ns() + MS;
        while cpu_ns() < end {
            for _ in 0..200000 {
                keep();
            }
        }
    }
}

#[inline(never)]
fn sixty() {
    spend(120);
}

#[inline(never)]
fn thirty() {
    spend(60);
}

#[inline(never)]
fn ten() {
    spend(20);
}

#[inline(never)]
fn leaf() {
    for _ in 0..200000 {
        keep();
    }
}

#[inline(never)]
fn call_leaf() {
    for _ in 0..30 {
        let end = cpu_ns() + MS;
        while cpu_ns() < end {
            leaf();
        }
    }
}

#[inline(never)]
fn sleep_in_libc() {
    std::thread::sleep(Duration::from_millis(30));
    keep();
}

#[inline(never)]
fn inner() {
    let start = cpu_ns();
    sixty();
    let first = cpu_ns();
    thirty();
    let second = cpu_ns();
    ten();
    let third = cpu_ns();
    call_leaf();
    let fourth = cpu_ns();
    sleep_in_libc();
    println!("{} {} {} {}", first - start, second - first, third - second, fourth - third);
}

#[inline(never)]
fn outer() {
    inner();
    keep();
}

fn main() {
    outer();
    keep();
}
