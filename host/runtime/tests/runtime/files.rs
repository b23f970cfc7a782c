//! Files as an embedder reads and changes them.

use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;
use toolcell::{FileType, SpillRef};

use crate::support::*;

#[test]
fn files_can_be_made_listed_moved_and_removed() {
    for cell in Cell::every_kind() {
        let files = cell.sandbox.files();
        Cell::wait(async {
            files.create_dir("a/b").await?;
            files.append("a/log", "one ").await?;
            files.append("a/log", "two").await?;
            files.copy("a", "c").await?;
            files.rename("c/log", "c/b/moved").await?;
            assert_eq!(files.read("c/b/moved").await?, b"one two");

            let listed = files.list("a").await?;
            let listed: Vec<_> =
                listed.iter().map(|entry| (&*entry.name, entry.file_type)).collect();
            assert_eq!(listed, [("b", FileType::Directory), ("log", FileType::File)]);
            assert_eq!(files.stat("a/log").await?.size, 7);

            assert_eq!(files.remove("a").await.unwrap_err().kind(), ErrorKind::Invalid);
            files.remove("a/log").await?;
            files.remove_all("c").await?;
            assert!(files.exists("a/b").await? && !files.exists("c").await?);
            assert_eq!(files.stat("a/log").await.unwrap_err().kind(), ErrorKind::NotFound);

            let log = cell.sandbox.log(None, 4).await?;
            let actions: Vec<_> = log.iter().map(|revision| &revision.action).collect();
            assert_eq!(actions, ["remove", "remove", "rename", "copy"]);
            Ok::<_, toolcell::Error>(())
        })
        .unwrap();
    }
}

#[test]
fn hidden_and_protected_paths_are_kept_from_file_operations() {
    let cell =
        World::new().file(".env", "KEY=1").file(".git/config", "").file("a", "").mount(ReadWrite);
    let files = cell.sandbox.files();
    let before = cell.on_disk();
    Cell::wait(async {
        assert!(files.read(".env").await.is_err());
        assert!(files.copy(".env", "shown").await.is_err());
        assert_eq!(files.append(".git/config", "x").await.unwrap_err().kind(), ErrorKind::Denied);
        assert_eq!(files.rename("a", ".git/config").await.unwrap_err().kind(), ErrorKind::Denied);
    });
    assert_eq!(cell.on_disk(), before);
}

#[test]
fn a_large_file_streams_in_and_out_as_it_was_when_opened() {
    let cell = World::new().mount(Held);
    let files = cell.sandbox.files();
    let content: Vec<u8> = (0..3_000_000_u32).map(|number| (number % 251) as u8).collect();
    Cell::wait(async {
        files.write_from("dir/large", &content[..]).await.unwrap();
        let reader = files.open("dir/large").await.unwrap();
        files.write("dir/large", "replaced").await.unwrap();
        assert_eq!(reader.size(), 3_000_000);
        let part: Vec<u8> = reader.into_stream(10..2_000_000).try_concat().await.unwrap();
        assert!(part == content[10..2_000_000]);
    });
}

#[test]
fn an_upload_holds_up_no_writer_and_counts_only_once_it_is_finished() {
    let cell = World::new().file("a", "old").mount(Held);
    let files = cell.sandbox.files();
    Cell::wait(async {
        let mut abandoned = files.upload("a").await.unwrap();
        abandoned.write(b"lost").await.unwrap();
        let mut upload = files.upload("dir/b").await.unwrap();
        upload.write(b"one, ").await.unwrap();
        files.write("c", "meanwhile").await.unwrap();
        upload.write(b"two").await.unwrap();
        assert!(!files.exists("dir").await.unwrap());
        upload.finish().await.unwrap();
    });
    assert_eq!([cell.read("a"), cell.read("dir/b")], ["old", "one, two"]);
}

#[test]
fn a_stream_that_fails_writes_nothing() {
    let cell = World::new().file("a", "old").mount(Held);
    Cell::wait(async {
        // A directory can be opened, and fails when it is read.
        let failing = tokio::fs::File::open(&cell.dir).await.unwrap();
        let error = cell.sandbox.files().write_from("a", b"new".chain(failing)).await.unwrap_err();
        assert!(std::error::Error::source(&error).unwrap().is::<std::io::Error>());
    });
    assert_eq!(cell.read("a"), "old");
}

#[test]
fn a_spill_is_listed_and_read_by_its_ref() {
    let cell = World::new().mount(Held);
    let text = "line\n".repeat(20_000);
    Cell::wait(async {
        let fitted = cell.host.fit_for_model(Ok(text.as_str().into())).await.unwrap();
        let spill: SpillRef = fitted.spill.unwrap().parse().unwrap();
        assert_eq!(cell.host.spills().list().await.unwrap(), std::slice::from_ref(&spill));
        let mut reader = cell.host.spills().open(&spill).await.unwrap();
        assert!(reader.read(0, reader.size()).await.unwrap() == text.as_bytes());

        let other = cell.host.tenant("other").unwrap().spills();
        assert_eq!(other.open(&spill).await.unwrap_err().kind(), ErrorKind::NotFound);
    });
}

#[test]
fn a_command_notes_that_its_changes_are_held() {
    let cell = World::new().mount(Held);
    let ran = Cell::wait(cell.sandbox.exec("echo > a")).unwrap();
    assert_has!(ran.notes[0], "The change is held");
    assert_eq!(ran.stderr, b"");
}
