//! The commands of uutils that are used less often.

toolcell_uutils::main! {
    "comm" => uu_comm,
    "dircolors" => uu_dircolors,
    "expand" => uu_expand,
    "expr" => uu_expr,
    "factor" => uu_factor,
    "fmt" => uu_fmt,
    "fold" => uu_fold,
    "join" => uu_join,
    "numfmt" => uu_numfmt,
    "pathchk" => uu_pathchk,
    "ptx" => uu_ptx,
    "shred" => uu_shred,
    "shuf" => uu_shuf,
    "truncate" => uu_truncate,
    "tsort" => uu_tsort,
    "unexpand" => uu_unexpand,
}
