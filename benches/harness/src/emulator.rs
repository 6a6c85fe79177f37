//! Counts what a program executes under qemu, from qemu's log of *blocks*: runs of instructions that end in a branch.
//!
//! ```text
//! IN: name of the function                               a block, when it is first translated
//! 0x5500001000:  91002000  add  x0, x0, #8
//! 0x5500001004:  54ffffe1  b.ne #0x5500001000
//!
//! Trace 0: 0x7f2a [0000000/0000005500001000/0000/0000]   each time that it is executed, by any thread
//! ```

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The flags that make qemu log every block to stdout. The few lines that a program prints there are passed over.
pub const LOG_FLAGS: &str = "-d in_asm,exec,nochain -D /dev/stdout";

#[derive(Default)]
pub struct Block {
    /// As the linker spells it. It is empty outside the program itself.
    pub function: String,
    pub instructions: Vec<String>,
    pub executions: u64,
}

/// The blocks of one run, by their addresses.
pub struct Trace(pub HashMap<u64, Block>);

impl Trace {
    /// `command` runs qemu with the [`LOG_FLAGS`].
    pub fn of(command: &mut Command) -> Result<Self> {
        let mut qemu = command.stdout(Stdio::piped()).spawn().context("cannot run qemu")?;
        let trace =
            Self::read(BufReader::with_capacity(1 << 20, qemu.stdout.take().context("qemu has no log")?))?;
        ensure!(qemu.wait()?.success(), "{command:?} failed");
        ensure!(trace.instructions() > 0, "this qemu does not disassemble");
        Ok(trace)
    }

    fn read(mut log: impl BufRead) -> Result<Self> {
        let mut blocks: HashMap<u64, Block> = HashMap::new();
        let (mut line, mut function, mut being_listed) = (String::new(), String::new(), None);
        while log.read_line(&mut line)? > 0 {
            if line.starts_with("Trace") {
                let address = line.split('/').nth(1).context("a line of the log has no address")?;
                blocks.entry(u64::from_str_radix(address, 16)?).or_default().executions += 1;
            } else if let Some(name) = line.strip_prefix("IN:") {
                (function, being_listed) = (name.trim().to_owned(), None);
            } else if let Some((address, rest)) = line.strip_prefix("0x").and_then(|it| it.split_once(':')) {
                let is_first = being_listed.is_none();
                let block =
                    blocks.entry(*being_listed.get_or_insert(u64::from_str_radix(address, 16)?)).or_default();
                // A block may be translated more than once.
                if is_first {
                    (block.function, block.instructions) = (function.clone(), Vec::new());
                }
                block.instructions.extend(instruction_in(rest));
            }
            line.clear();
        }
        Ok(Self(blocks))
    }

    pub fn instructions(&self) -> u64 {
        self.0.values().map(|block| block.executions * block.instructions.len() as u64).sum()
    }
}

/// What follows the bytes in a line of a listing. The second line of a long x86 instruction has bytes alone.
fn instruction_in(line: &str) -> Option<String> {
    let is_bytes = |word: &&str| matches!(word.len(), 2 | 8) && word.chars().all(|it| it.is_ascii_hexdigit());
    let words: Vec<&str> = line.split_whitespace().skip_while(is_bytes).collect();
    (!words.is_empty()).then(|| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_execution_counts_its_whole_block_once_however_it_was_listed() {
        let listing = "IN: f\n0x10:  48 b8 01 02 03 04 05 06  movabsq $1, %rax\n0x18:  07 08\n0x1a:  01 c0  add %eax, %eax\n\n";
        let execution = "Trace 0: 0x7f [0000/0000000000000010/00/00] f\n";
        let trace =
            Trace::read([listing, execution, listing, execution, execution].concat().as_bytes()).unwrap();
        assert_eq!(trace.instructions(), 6);
        assert_eq!(trace.0[&0x10].instructions, ["movabsq $1, %rax", "add %eax, %eax"]);
    }
}
