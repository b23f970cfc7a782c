//! The floor: wasmtime tuned as far as it goes, with no limits, no grants and no transaction.

use std::{path::Path, sync::Arc};

use anyhow::Result;
use cap_std::fs::Dir;
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Store, StoreContextMut,
    component::{Component, ComponentExportIndex, InstancePre, Linker},
};

use crate::setup::Setup;

pub(crate) struct Floor {
    linked: InstancePre<Arc<Dir>>,
    export: ComponentExportIndex,
    dir: Arc<Dir>,
}

impl Floor {
    pub(crate) fn new(setup: &Setup, dir: &Path) -> Result<Self> {
        let (linked, export) = link(&setup.guest("floor")?).map_err(anyhow::Error::from_boxed)?;
        Ok(Self { linked, export, dir: open(dir)? })
    }

    /// The same engine and guest, reading another directory.
    pub(crate) fn on(&self, dir: &Path) -> Result<Self> {
        Ok(Self { linked: self.linked.clone(), export: self.export, dir: open(dir)? })
    }

    /// Instantiates, calls and drops.
    pub(crate) fn call(&self, arguments: &str) -> Result<String> {
        let call = || {
            let mut store = Store::new(self.linked.engine(), Arc::clone(&self.dir));
            let instance = self.linked.instantiate(&mut store)?;
            let export = instance.get_typed_func::<_, (String,)>(&mut store, self.export)?;
            Ok(export.call(&mut store, (arguments,))?.0)
        };
        call().map_err(anyhow::Error::from_boxed)
    }
}

fn open(dir: &Path) -> Result<Arc<Dir>> {
    Ok(Arc::new(Dir::open_ambient_dir(dir, cap_std::ambient_authority())?))
}

type Failure = Box<dyn std::error::Error + Send + Sync>;

fn link(guest: &[u8]) -> Result<(InstancePre<Arc<Dir>>, ComponentExportIndex), Failure> {
    let mut pool = PoolingAllocationConfig::new();
    pool.linear_memory_keep_resident(1 << 20)
        .table_keep_resident(1 << 20)
        .pagemap_scan(Enabled::Auto);
    let engine = Engine::new(Config::new().allocation_strategy(pool))?;
    let (component, mut linker) = (Component::from_binary(&engine, guest)?, Linker::new(&engine));
    let read =
        |store: StoreContextMut<'_, Arc<Dir>>, (path,): (String,)| Ok((store.data().read(path)?,));
    linker.root().func_wrap("read", read)?;
    linker.define_unknown_imports_as_traps(&component)?;
    let export = component.get_export_index(None, "call").ok_or("the guest has no `call`")?;
    Ok((linker.instantiate_pre(&component)?, export))
}
