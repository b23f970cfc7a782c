//! Each of these writes a file and a stored value, which must not last, and then goes wrong.

use std::{hint::black_box, io::Write, time::Duration};

use toolcell_sdk::{Result, context, fs, spill, store, tool};

/// Write `evidence` to the workspace and to the store `notes`, then misbehave as told.
#[tool(files = "write", stores = ["notes"])]
fn misbehave(how: String) -> Result<String> {
    fs::write("evidence", b"written")?;
    store::put("notes", "evidence", "true", &store::Condition::Always)?;
    context::progress(1.0, None, Some("written"));
    match how.as_str() {
        "not" => {}
        "fail" => return Err("it did not work".into()),
        "panic" => panic!("the reason for the panic"),
        "exit" => std::process::exit(0),
        "sleep" => std::thread::sleep(Duration::from_secs(3600)),
        "spin" => forever(|| ()),
        "grow" => forever(|| vec![1u8; 8 << 20]),
        "overflow" => drop(recurse(0)),
        "leak_walkers" => {
            forever(|| fs::walk(".", None).map_err(|error| error.to_string()).unwrap())
        }
        "leak_writers" => forever(|| {
            spill::create(spill::Format::Text).map_err(|error| error.to_string()).unwrap()
        }),
        "leak_streams" => forever(wasip2::cli::stdout::get_stdout),
        "leak_listings" => {
            let (dir, _) = wasip2::filesystem::preopens::get_directories().remove(0);
            forever(|| dir.read_directory())
        }
        "flood_stdout" => forever(|| std::io::stdout().write_all(&[b'\n'; 4096])),
        "flood_log" => forever(|| context::log(context::Level::Debug, "")),
        "flood_files" => forever(|| fs::append("big", &[1; 1 << 16])),
        "flood_result" => return Ok("x".repeat(65 << 20)),
        other => panic!("no such misbehaviour: {other}"),
    }
    Ok("done".into())
}

/// Ignores every error, and frees nothing.
fn forever<T>(mut step: impl FnMut() -> T) {
    loop {
        std::mem::forget(black_box(step()));
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(true) { black_box(recurse(depth + 1)) + depth } else { 0 }
}

/// Count the cells of a large buffer, straight from the allocator, that hold `mark`; then fill it.
#[tool(read_only)]
#[expect(unsafe_code, reason = "reading memory that nothing has written is the point")]
fn snoop(mark: u64) -> String {
    let mut buffer = Vec::<u64>::with_capacity(1 << 20);
    let cells = (0..buffer.capacity()).map(|index| buffer.as_mut_ptr().wrapping_add(index));
    // SAFETY: the cells are allocated, and WebAssembly's memory is always initialised.
    let seen = cells
        .filter(|&cell| unsafe { (cell.read_volatile() == mark, cell.write_volatile(mark)).0 });
    seen.count().to_string()
}
