//! The filters and path commands of uutils that scripts use most.

toolcell_uutils::main! {
    "basename" => uu_basename,
    "cut" => uu_cut,
    "readlink" => uu_readlink,
    "realpath" => uu_realpath,
    "rmdir" => uu_rmdir,
    "seq" => uu_seq,
    "tee" => uu_tee,
    "tr" => uu_tr,
    "uniq" => uu_uniq,
    "yes" => uu_yes,
}
