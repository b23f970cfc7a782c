//! The tables of `unzip -l` and `unzip -v`.

use std::io::Write;

use toolcell_command::Stdout;
use zip::{CompressionMethod, result::ZipResult};

use crate::{
    local_time,
    zip_format::{Archive, modified, saving},
};

const SHORT_HEADING: &str = "  Length      Date    Time    Name
---------  ---------- -----   ----";
const LONG_HEADING: &str = " Length   Method    Size  Cmpr    Date    Time   CRC-32   Name
--------  ------  ------- ---- ---------- ----- --------  ----";

pub(super) fn list(
    archive: &mut Archive,
    selected: &[(usize, String)],
    verbose: bool,
    with_totals: bool,
) -> ZipResult<()> {
    if with_totals {
        writeln!(Stdout, "{}", if verbose { LONG_HEADING } else { SHORT_HEADING })?;
    }
    let mut total_size = 0_u64;
    let mut total_packed = 0_u64;
    for (index, name) in selected {
        let entry = archive.by_index_raw(*index)?;
        let size = entry.size();
        let packed = entry.compressed_size();
        total_size = total_size.saturating_add(size);
        total_packed = total_packed.saturating_add(packed);
        let time = modified(&entry)?.map_or(Ok("1980-00-00 00:00".into()), local_time::show)?;
        if verbose {
            let method = match entry.compression() {
                CompressionMethod::Stored => "Stored",
                CompressionMethod::Deflated => "Defl:N",
                _ => "Other",
            };
            let saving = saving(size, packed);
            let crc = entry.crc32();
            writeln!(
                Stdout,
                "{size:8}  {method:7}{packed:8} {saving:3}% {time} {crc:08x}  {name}"
            )?;
        } else {
            writeln!(Stdout, "{size:9}  {time}   {name}")?;
        }
    }
    if !with_totals {
        return Ok(());
    }

    let files = format!("{} file{}", selected.len(), if selected.len() == 1 { "" } else { "s" });
    if verbose {
        let saving = saving(total_size, total_packed);
        writeln!(Stdout, "--------          -------  ---{:28}-------", "")?;
        writeln!(Stdout, "{total_size:8}         {total_packed:8} {saving:3}%{:28}{files}", "")?;
    } else {
        writeln!(Stdout, "---------{:21}-------", "")?;
        writeln!(Stdout, "{total_size:9}{:21}{files}", "")?;
    }
    Ok(())
}
