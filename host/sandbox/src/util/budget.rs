//! Keeps long loops over inline I/O interruptible.

/// Counts work and yields to the executor about once a millisecond, which lets other calls run
/// and gives a timeout or a cancellation its chance to drop this one.
#[derive(Default)]
pub(crate) struct YieldBudget(usize);

impl YieldBudget {
    /// An operation is charged as this many bytes.
    const OPERATION: usize = 4 << 10;
    const SLICE: usize = 2 << 20;

    /// Charges one operation that moved `bytes`.
    pub(crate) async fn step(&mut self, bytes: usize) {
        self.0 = self.0.saturating_add(bytes).saturating_add(Self::OPERATION);
        if self.0 >= Self::SLICE {
            self.0 = 0;
            tokio::task::yield_now().await;
        }
    }
}
