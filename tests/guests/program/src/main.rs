//! Does with the standard library what its first argument says.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
};

fn main() -> io::Result<()> {
    let words = Vec::from_iter(env::args());
    match Vec::from_iter(words.iter().map(String::as_str))[1..] {
        ["args", ..] => println!("{}", words.join("|")),
        ["env", name] => println!("{}", env::var(name).unwrap_or_default()),
        ["upper"] => print!("{}", io::read_to_string(io::stdin())?.to_uppercase()),
        ["cat", path] => io::stdout().write_all(&fs::read(path)?)?,
        ["write", path, text] => fs::write(path, text)?,
        ["append", path, text] => {
            File::options().append(true).open(path)?.write_all(text.as_bytes())?
        }
        ["ls", dir] => {
            for entry in fs::read_dir(dir)? {
                let entry = entry?;
                println!("{} {}", entry.file_name().display(), entry.metadata()?.len());
            }
        }
        ["crash", path] => fs::write(path, "lost").map(|()| panic!("the reason"))?,
        ["flood"] => loop {
            io::stdout().write_all(&[b'\n'; 4096])?;
        },
        // A file that is renamed, then removed, while it is open.
        ["handles"] => {
            let mut file = File::options().read(true).write(true).create_new(true).open("first")?;
            file.write_all(b"hello world")?;
            fs::rename("first", "second")?;
            file.seek(SeekFrom::Start(6))?;
            file.write_all(b"there!")?;
            file.set_len(11)?;
            println!("{}", fs::read_to_string("second")?);
            fs::remove_file("second")?;
            let mut text = String::new();
            file.rewind().and_then(|()| file.read_to_string(&mut text))?;
            println!("{text} {}", fs::exists("second")?);
        }
        _ => return Err(io::Error::other("no such job")),
    }
    Ok(())
}
