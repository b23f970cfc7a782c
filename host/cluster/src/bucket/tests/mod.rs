//! Tests of the bucket that need no server.

mod contract;
mod faults;
mod memory;

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}
