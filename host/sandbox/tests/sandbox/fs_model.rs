//! Random operations, made on a sandbox and on a real directory, must give the same answers.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{FileExt, PermissionsExt, symlink},
    path::Path,
};

use proptest::prelude::*;

use crate::support::*;

/// Few names, so that operations meet.
fn path() -> impl Strategy<Value = String> {
    let name = prop::sample::select(&["a", "b", "c", "a-", "l"][..]);
    prop_oneof![
        5 => name.clone().prop_map(String::from),
        6 => prop::collection::vec(name.clone(), 2..4).prop_map(|names| names.join("/")),
        1 => name.prop_map(|name| format!("a/../{name}")),
    ]
}

pub(crate) fn operation() -> impl Strategy<Value = Value> {
    let target = prop::sample::select(&["a", "b", "a/b", "c", "l"][..]);
    (0..19, path(), path(), "[xyz]{0,4}", 0..8u64, any::<bool>(), target).prop_map(
        |(kind, one, other, text, number, flag, target)| match kind {
            0..3 => json!(["write", one, text]),
            3 => json!(["append", one, text]),
            4 => json!(["write_at", one, number, text]),
            5 => json!(["truncate", one, number]),
            6..9 => json!(["mkdir", one, false]),
            9 | 10 => json!(["rm", one, flag]),
            11..14 => json!(["mv", one, other]),
            14 => json!(["symlink", target, one]),
            15 => json!(["chmod", one, if flag { 0o755 } else { 0o700 }]),
            16 => json!(["cp", one, other]),
            17 => json!(["readdir", one]),
            _ => json!(["read", one]),
        },
    )
}

/// A tree with something of every kind, for the operations to start from.
pub(crate) fn populated() -> World {
    World::new()
        .file("a/a/a", "deep")
        .file("a/b", "ab")
        .file("b", "b")
        .file("a-/c", "c")
        .link("l", "a/a")
}

fn on_real_directory(dir: &Path, step: &Value) -> io::Result<Value> {
    let text = |index: usize| step[index].as_str().unwrap();
    let (path, number) = (|index| dir.join(text(index)), || step[2].as_u64().unwrap());
    let writing = || File::options().write(true).clone();
    match text(0) {
        "read" => return Ok(fs::read_to_string(path(1))?.into()),
        "readdir" => {
            let mut names: Vec<_> = fs::read_dir(path(1))?
                .map(|entry| entry.unwrap().file_name().into_string().unwrap())
                .collect();
            names.sort();
            return Ok(names.into());
        }
        "write" => fs::write(path(1), text(2)),
        "append" => {
            writing().append(true).create(true).open(path(1))?.write_all(text(2).as_bytes())
        }
        "write_at" => {
            writing().create(true).open(path(1))?.write_all_at(text(3).as_bytes(), number())
        }
        "truncate" => writing().open(path(1))?.set_len(number()),
        "mkdir" => fs::create_dir(path(1)),
        "rm" if !path(1).symlink_metadata()?.is_dir() => fs::remove_file(path(1)),
        "rm" if step[2] == true => fs::remove_dir_all(path(1).canonicalize()?),
        "rm" => fs::remove_dir(path(1)),
        "mv" => fs::rename(path(1), path(2)),
        "symlink" => symlink(text(1), path(2)),
        "chmod" => fs::set_permissions(path(1), fs::Permissions::from_mode(number() as u32)),
        "cp" => {
            let (bytes, existed) = (fs::read(path(1))?, path(2).exists());
            fs::write(path(2), bytes)?;
            if existed {
                Ok(())
            } else {
                fs::set_permissions(path(2), path(1).metadata()?.permissions())
            }
        }
        other => panic!("no such step: {other}"),
    }
    .map(|()| Value::Null)
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn a_sandbox_behaves_as_a_real_directory_does(
        calls in prop::collection::vec((prop::collection::vec(operation(), 1..12), prop::bool::weighted(0.15)), 1..8),
        mode in prop::sample::select(&[Held, ReadWrite][..]),
    ) {
        let (real, cell) = (populated(), populated().mount(mode));
        let untouched = real.on_disk();
        for (mut operations, fails) in calls {
            if fails {
                operations.push(json!(["fail", "on purpose"]));
                prop_assert!(cell.send(steps(operations.into())).is_err());
                continue;
            }
            let results = cell.run(json!(operations));
            for (step, result) in operations.iter().zip(results.as_array().unwrap()) {
                let expected = on_real_directory(&real.dir, step);
                prop_assert_eq!(expected.as_ref().ok(), Some(result).filter(|result| result.get("error").is_none()), "{}: {:?}, {}", step, expected, result);
            }
        }
        prop_assert_eq!(view(&cell), real.on_disk());
        prop_assert_eq!(cell.on_disk(), if mode == Held { untouched } else { real.on_disk() });
    }
}
