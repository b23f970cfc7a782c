//! Tars, and exports among them.

use std::io::Cursor;

use toolcell_sandbox::{Import, SandboxSpec, Tenant};

use crate::{small_state, wait};

/// Whatever can be imported can be exported, and that export is imported without a change.
pub fn archives(input: &[u8]) -> bool {
    let (state, tenant) = (small_state(), Tenant::default());
    let through = async |tar: Vec<u8>| {
        let tar = Import::Tar(Box::new(Cursor::new(tar)));
        let sandbox = state.import(&tenant, SandboxSpec::default(), tar).await?;
        let mut fs = sandbox.begin_read("fuzz".into()).await?.fs;
        let (mut walker, mut found) = (fs.walk("/", usize::MAX).await?, Vec::new());
        for entry in fs.walk_on(&mut walker, usize::MAX).await? {
            let path = format!("/{}", entry.name);
            let content = fs.read(&path, 0, 64, 64).await.ok().flatten().map(|range| range.bytes);
            found.push((fs.lstat(&path).await.unwrap(), content, path));
        }
        Ok::<_, toolcell_sandbox::Error>((found, sandbox.export(Vec::new()).await.unwrap()))
    };
    wait(async {
        let Ok((first, export)) = through(with_checksums(input)).await else { return false };
        assert_eq!(through(export).await.unwrap().0, first);
        true
    })
}

/// Or nearly every mutation of a header would end at its checksum.
fn with_checksums(input: &[u8]) -> Vec<u8> {
    let mut tar = input.to_vec();
    for header in tar.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().copied().map(u32::from).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    tar
}
