fn main() -> std::process::ExitCode {
    holdpoint::cli::main()
}
