//! `wasi:cli`'s standard streams. A command's are its descriptors 0 to 2, and a tool's go to the log.

use wasmtime::{Result, component::Resource};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream,
    bindings::cli::{stderr, stdin, stdout},
};

use super::{
    Guest,
    streams::{Closed, Reader, Writer},
};
use crate::call::process::{Descriptor, Device};

impl stdin::Host for Guest {
    fn get_stdin(&mut self) -> Result<Resource<DynInputStream>> {
        let own = self.process().and_then(|process| process.descriptor(0));
        let reader = Reader::new(own.unwrap_or_else(|| Descriptor::device(Device::Null)));
        Ok(self.table.push::<DynInputStream>(Box::new(reader))?)
    }
}

impl stdout::Host for Guest {
    fn get_stdout(&mut self) -> Result<Resource<DynOutputStream>> {
        let stream = match writer(self, 1) {
            Some(stream) => stream,
            None if self.process().is_some() => Box::new(Closed),
            None => Box::new(self.capture().clone()),
        };
        Ok(self.table.push(stream)?)
    }
}

impl stderr::Host for Guest {
    /// A command without a stderr is captured too, since that is where a panic explains itself.
    fn get_stderr(&mut self) -> Result<Resource<DynOutputStream>> {
        let stream = writer(self, 2).unwrap_or_else(|| Box::new(self.capture().stderr()));
        Ok(self.table.push(stream)?)
    }
}

fn writer(guest: &Guest, number: u32) -> Option<DynOutputStream> {
    let process = guest.context.as_ref()?.process.as_ref()?;
    Some(Box::new(Writer::new(process.descriptor(number)?, Some(process.clone()))))
}
