//! Guest paths, in a mounted directory that has things to hide and symlinks that lead to them.

use std::{fs, os::unix::fs::symlink, sync::LazyLock};

use tempfile::TempDir;
use toolcell_sandbox::{Fs, IfExists, Mount, MountMode, Result, Sandbox, SandboxSpec, Tenant};

use crate::{small_state, wait};

static WORLD: LazyLock<(TempDir, Sandbox)> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("dir");
    for inner in [".git", "a/b", "c"] {
        fs::create_dir_all(dir.join(inner)).unwrap();
    }
    for (path, text) in [
        ("../outside", "secret"),
        (".env", "secret"),
        ("c/.env", "secret"),
        (".git/config", "protected"),
        ("a/b/f", "plain"),
    ] {
        fs::write(dir.join(path), text).unwrap();
    }
    for (path, target) in [("up", ".."), ("a/env", "../.env"), ("git", ".git"), ("loop", "loop")] {
        symlink(target, dir.join(path)).unwrap();
    }
    symlink(root.path().join("outside"), dir.join("out")).unwrap();
    let mount = Mount::new(&dir, MountMode::Held).ok();
    let spec = SandboxSpec { mount, ..SandboxSpec::default() };
    (root, wait(small_state().create(&Tenant::default(), spec, IfExists::Fail)).unwrap())
});

/// Each line is an operation and its paths. None may reveal a secret or change what is protected.
pub fn paths(input: &[u8]) -> bool {
    let (root, sandbox) = &*WORLD;
    let script = String::from_utf8_lossy(input).replace('~', &root.path().to_string_lossy());
    wait(async {
        let fs = &mut sandbox.begin_write("fuzz".into()).await.unwrap().fs;
        let mut accepted = false;
        for line in script.lines().take(16) {
            let [operation, one, other] = line.split(' ').collect::<Vec<_>>()[..] else { continue };
            accepted |= apply(fs, operation, one, other).await.is_ok();
            check(fs, one).await;
            check(fs, other).await;
        }
        assert_eq!(read(fs, ".git/config").await.as_deref(), Some(&b"protected"[..]));
        assert_eq!(fs.readdir(".git").await.unwrap().len(), 1);
        accepted
    })
}

async fn apply(fs: &mut Fs, operation: &str, one: &str, other: &str) -> Result<()> {
    match operation {
        "mkdir" => fs.mkdir(one, true).await,
        "ln" => fs.symlink(one, other).await,
        "cp" => fs.cp(one, other, true).await,
        "mv" => fs.mv(one, other).await,
        "rm" => fs.rm(one, true, false).await,
        _ => {
            fs.write(one, "written".into()).await?;
            assert_eq!(read(fs, one).await.as_deref(), Some(&b"written"[..]), "{one}");
            Ok(())
        }
    }
}

async fn check(fs: &mut Fs, path: &str) {
    let content = read(fs, path).await;
    assert_ne!(content.as_deref(), Some(&b"secret"[..]), "{path}");
    let Ok(resolved) = fs.resolve(path).await else { return assert_eq!(content, None, "{path}") };
    assert!(!resolved.split('/').any(|name| matches!(name, "." | "..")), "{resolved}");
    assert_eq!(fs.resolve(&resolved).await.ok().as_ref(), Some(&resolved), "{path}");
    assert_eq!(read(fs, &resolved).await, content, "{path}");
}

async fn read(fs: &mut Fs, path: &str) -> Option<Vec<u8>> {
    Some(fs.read(path, 0, u64::MAX, u64::MAX).await.ok()??.bytes)
}
