//! The checksums, encodings and dumps of coreutils.

mod encodings;
mod od;
mod sums;

use toolcell_command::Command;

use crate::sums::Algorithm;

const COMMANDS: &[Command] = &[
    Command::new("b2sum", |parser| sums::main(parser, Some(Algorithm::Blake2b)), 1),
    Command::new("base32", |parser| encodings::main(parser, Some(encodings::BASE32)), 1),
    Command::new("base64", |parser| encodings::main(parser, Some(encodings::BASE64)), 1),
    Command::new("basenc", |parser| encodings::main(parser, None), 1),
    Command::new("cksum", |parser| sums::main(parser, None), 1),
    Command::new("md5sum", |parser| sums::main(parser, Some(Algorithm::Md5)), 1),
    Command::new("od", od::main, 1),
    Command::new("sha1sum", |parser| sums::main(parser, Some(Algorithm::Sha1)), 1),
    Command::new("sha224sum", |parser| sums::main(parser, Some(Algorithm::Sha224)), 1),
    Command::new("sha256sum", |parser| sums::main(parser, Some(Algorithm::Sha256)), 1),
    Command::new("sha384sum", |parser| sums::main(parser, Some(Algorithm::Sha384)), 1),
    Command::new("sha512sum", |parser| sums::main(parser, Some(Algorithm::Sha512)), 1),
    Command::new("sum", sums::short::main, 1),
];

fn main() {
    toolcell_command::dispatch(COMMANDS)
}
