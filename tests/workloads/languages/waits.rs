//! Leaves a thread in each kind of wait.
use std::sync::{mpsc, Arc, Condvar, Mutex};
use std::{io, thread, time::Duration};

fn start(name: &str, job: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(job).unwrap();
}

fn main() {
    let lock = Arc::new(Mutex::new(()));
    let (wanted, _held) = (lock.clone(), lock.lock());
    let (_sender, receiver) = mpsc::channel::<()>();

    start("lock", move || drop(wanted.lock()));
    start("sleep", || thread::sleep(Duration::from_secs(3600)));
    start("channel", move || receiver.recv().unwrap());
    start("condition", || {
        drop(Condvar::new().wait(Mutex::new(()).lock().unwrap()))
    });
    println!("ready");
    io::stdin().read_line(&mut String::new()).unwrap();
}
