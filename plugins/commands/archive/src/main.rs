//! The commands for archives and compressed files.

mod codec;
mod compress;
mod counter;
mod local_time;
mod tar;
mod target;
mod unzip;
mod wildcards;
mod zgrep;
mod zip;
mod zip_format;

use toolcell_command::{Command, dispatch};

use crate::{
    codec::Codec::{Bzip2, Gzip, Xz},
    compress::Alias::{Cat, Compress, Decompress},
};

/// A second, in the unit of files' times.
const NANOSECONDS: i64 = 1_000_000_000;

fn main() {
    let filter = |name, main| Command { name, main, error_code: 1 };
    dispatch(&[
        filter("gzip", |parser| compress::main(parser, Gzip, Compress)),
        filter("gunzip", |parser| compress::main(parser, Gzip, Decompress)),
        filter("zcat", |parser| compress::main(parser, Gzip, Cat)),
        filter("bzip2", |parser| compress::main(parser, Bzip2, Compress)),
        filter("bunzip2", |parser| compress::main(parser, Bzip2, Decompress)),
        filter("bzcat", |parser| compress::main(parser, Bzip2, Cat)),
        filter("xz", |parser| compress::main(parser, Xz, Compress)),
        filter("unxz", |parser| compress::main(parser, Xz, Decompress)),
        filter("xzcat", |parser| compress::main(parser, Xz, Cat)),
        Command { name: "tar", main: tar::main, error_code: tar::FAILURE },
        Command { name: "unzip", main: unzip::main, error_code: unzip::ERROR },
        Command { name: "zgrep", main: zgrep::main, error_code: zgrep::TROUBLE },
        Command { name: "zip", main: zip::main, error_code: zip::CANNOT_WRITE },
    ])
}
