/// The system's allocator keeps what each thread has freed for that thread, so a server would go
/// on growing with every large run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    holdpoint::cli::main()
}
