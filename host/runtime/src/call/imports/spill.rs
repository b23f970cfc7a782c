//! `toolcell:plugin/spill`.

use tokio::sync::MappedMutexGuard;
use toolcell_sandbox::{self as sandbox, SpillFormat, SpillWriter, Spills};
use wasmtime::component::Resource;

use super::{
    Fault, Guest,
    bindings::toolcell::plugin::spill::{Error, Format, Host, HostWriter, Spilled, Window},
    check_open, outside_a_call,
};

type Result<T> = std::result::Result<T, Fault>;

async fn spills(guest: &mut Guest) -> Result<MappedMutexGuard<'_, Spills>> {
    let context = guest.context()?;
    let turn = context.transaction.read().await?;
    Ok(MappedMutexGuard::map(turn, |transaction| transaction.fs.spills()))
}

fn take_writer(guest: &mut Guest, writer: Resource<SpillWriter>) -> wasmtime::Result<SpillWriter> {
    let writer = guest.table.delete(writer)?;
    guest.open_writers -= 1;
    Ok(writer)
}

impl Host for Guest {
    async fn create(&mut self, format: Format) -> Result<Resource<SpillWriter>> {
        check_open(self.open_writers, "spill writers")?;
        let format = if format == Format::Json { SpillFormat::Json } else { SpillFormat::Text };
        let writer = spills(self).await?.create(format).await?;
        self.open_writers += 1;
        Ok(self.table.push(writer)?)
    }

    async fn read(&mut self, spill: String, offset: i64, limit: i64) -> Result<Window> {
        let most = self.limiter.capacity();
        let window = spills(self).await?.read(&spill.parse()?, offset, limit, most).await?;
        match window {
            Some(sandbox::Window { text, offset, size }) => Ok(Window { text, offset, size }),
            None => Err(self.too_large("reading this much of a spill at once")),
        }
    }

    fn convert_error(&mut self, fault: Fault) -> wasmtime::Result<Error> {
        Ok(match fault {
            Fault::Failed(error @ sandbox::Error::MalformedRef(_)) => {
                Error::MalformedRef(error.to_string())
            }
            Fault::Failed(error @ sandbox::Error::ExpiredRef(_)) => {
                Error::ExpiredRef(error.to_string())
            }
            Fault::Failed(error @ sandbox::Error::TooLarge(_)) => Error::Limit(error.to_string()),
            Fault::Failed(error) => Error::Other(error.to_string()),
            Fault::Denied(why) => Error::Other(why),
            Fault::Trap(trap) => return Err(trap),
        })
    }
}

impl HostWriter for Guest {
    async fn write(&mut self, writer: Resource<SpillWriter>, text: String) -> Result<()> {
        let context = self.context.as_ref().ok_or_else(outside_a_call)?;
        let mut transaction = context.transaction.read().await?;
        Ok(transaction.fs.spills().write(self.table.get_mut(&writer)?, &text).await?)
    }

    async fn finish(&mut self, writer: Resource<SpillWriter>) -> Result<Spilled> {
        let writer = take_writer(self, writer).map_err(Fault::Trap)?;
        let (spill, bytes) = spills(self).await?.finish(writer).await?;
        Ok(Spilled { ref_: spill.to_string(), bytes })
    }

    async fn drop(&mut self, writer: Resource<SpillWriter>) -> wasmtime::Result<()> {
        take_writer(self, writer).map(drop)
    }
}
