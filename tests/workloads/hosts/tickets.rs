//! A service with a thread for each client, which all queue for one channel: tickets PORT
use std::io::{Read, Write};
use std::sync::mpsc;
use std::{env, net::TcpListener, thread, time::Duration};

#[no_mangle]
#[inline(never)]
fn print_ticket() -> u8 {
    thread::sleep(Duration::from_millis(300));
    std::process::id() as u8
}

fn main() {
    let port: u16 = env::args().nth(1).unwrap().parse().unwrap();
    let (orders, queue) = mpsc::channel::<mpsc::Sender<u8>>();
    thread::spawn(move || queue.iter().for_each(|reply| reply.send(print_ticket()).unwrap()));
    for client in TcpListener::bind(("127.0.0.1", port)).unwrap().incoming() {
        let (mut client, orders) = (client.unwrap(), orders.clone());
        thread::spawn(move || {
            while client.read(&mut [0; 1024]).unwrap_or(0) > 0 {
                let (reply, ticket) = mpsc::channel();
                orders.send(reply).unwrap();
                ticket.recv().unwrap();
                client.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").ok();
            }
        });
    }
}
