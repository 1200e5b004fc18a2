// A panic passes through charge in one call of three, and is caught.
use std::{io, panic, process};

#[inline(never)]
fn check(n: u64) -> u64 {
    if n % 3 == 0 {
        panic!("declined");
    }
    n * 2
}

#[inline(never)]
fn charge(n: u64) -> u64 {
    let receipt = n.to_string();
    check(n) + receipt.len() as u64
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    println!("ready");
    io::stdin().read_line(&mut String::new()).unwrap();
    let sum: u64 = (0..60).map(|n| panic::catch_unwind(|| charge(n)).unwrap_or(1000)).sum();
    println!("{}", sum);
    process::exit(7);
}
