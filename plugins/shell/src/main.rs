//! The program `bash`, which is also `sh` and a few builtins that other programs run.

fn main() {
    toolcell_shell::main()
}
