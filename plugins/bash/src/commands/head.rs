//! `head`, which reads no more than it prints: of a pipe, a huge file or an endless device.

use lexopt::prelude::*;
use toolcell_sdk::fs;

use super::io::{Failure, Io, Outcome};

const PIECE: u64 = 64 << 10;

#[derive(Clone, Copy)]
struct Amount {
    count: u64,
    /// What ends each of the things counted. None counts bytes.
    ending: Option<u8>,
    /// Whether it is how many of the last to leave out.
    from_end: bool,
}

pub(super) async fn run(io: Io<'_>) -> Outcome {
    let is_count =
        |word: &&String| word.strip_prefix('-').is_some_and(|digits| digits.parse::<u64>().is_ok());
    let short = io.args.first().filter(is_count);
    let mut options = lexopt::Parser::from_args(&io.args[usize::from(short.is_some())..]);
    let (mut count, mut of_lines, mut ending) =
        (short.map_or("10", |word| &word[1..]).to_owned(), true, b'\n');
    let (mut headings, mut names) = (None, Vec::new());
    while let Some(option) = options.next()? {
        match option {
            Short('n') | Long("lines") => (count, of_lines) = (options.value()?.string()?, true),
            Short('c') | Long("bytes") => (count, of_lines) = (options.value()?.string()?, false),
            Short('q') | Long("quiet" | "silent") => headings = Some(false),
            Short('v') | Long("verbose") => headings = Some(true),
            Short('z') | Long("zero-terminated") => ending = 0,
            Value(name) => names.push(name.string()?),
            other => return Err(other.unexpected().into()),
        }
    }
    let (from_end, number) = (count.starts_with('-'), count.trim_start_matches(['-', '+']));
    let amount = Amount {
        count: size(number).ok_or(format!("invalid number: '{count}'"))?,
        ending: of_lines.then_some(ending),
        from_end,
    };
    let (headings, mut code, mut gap) = (headings.unwrap_or(names.len() > 1), 0, "");
    for name in if names.is_empty() { vec!["-".into()] } else { names } {
        let heading =
            format!("{gap}==> {} <==\n", if name == "-" { "standard input" } else { &name });
        match start(io, &name, amount, if headings { &heading } else { "" }).await {
            Err(Failure::Message(why)) => code = io.warn(why).await.map(|()| 1)?,
            printed => gap = printed.map(|()| "\n")?,
        }
    }
    Ok(code)
}

fn size(text: &str) -> Option<u64> {
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let power = |letter: &str| {
        ["", "K", "M", "G"].iter().position(|known| known.eq_ignore_ascii_case(letter))
    };
    let unit = match unit.strip_suffix('B') {
        Some(letter) if !letter.ends_with('i') => 1000_u64.pow(power(letter)? as u32),
        _ => 1024_u64.pow(power(unit.trim_end_matches("iB"))? as u32),
    };
    digits.parse::<u64>().ok()?.checked_mul(unit)
}

async fn start(
    io: Io<'_>,
    name: &str,
    Amount { mut count, ending, from_end }: Amount,
    mut heading: &str,
) -> Result<(), Failure> {
    let mut offset = 0;
    loop {
        let bytes = if from_end { io.read(name).await? } else { piece(io, name, offset).await? };
        let mut ends =
            (1..=bytes.len()).filter(|end| ending.is_none_or(|ending| bytes[end - 1] == ending));
        let end = match from_end {
            true => {
                let unended =
                    (ending.is_some() && bytes.last().copied() != ending).then_some(bytes.len());
                ends.chain(unended).nth_back(count.try_into().unwrap_or(usize::MAX)).unwrap_or(0)
            }
            false if count == 0 => 0,
            false => ends
                .find(|_| {
                    count -= 1;
                    count == 0
                })
                .unwrap_or(bytes.len()),
        };
        io.print(std::mem::take(&mut heading)).await?;
        io.print(&bytes[..end]).await?;
        if from_end || count == 0 || bytes.is_empty() {
            return Ok(());
        }
        offset += bytes.len() as u64;
    }
}

/// What comes at `offset`; nothing at the end.
async fn piece(io: Io<'_>, name: &str, offset: u64) -> Result<Vec<u8>, Failure> {
    Ok(match name {
        "-" => io.stdin.read_chunk().await?.unwrap_or_default(),
        "/dev/zero" => vec![0; PIECE as usize],
        "/dev/random" | "/dev/urandom" => io.read(name).await?,
        _ => match fs::read_range(&io.path(name).to_string_lossy(), offset, PIECE) {
            Ok(range) => range.bytes,
            // One of the shell's own, such as that of `<(…)`.
            Err(_) if offset == 0 => io.read(name).await?,
            Err(_) => Vec::new(),
        },
    })
}
