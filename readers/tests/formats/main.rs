//! The readers, driven through their public interface. Every fixture is synthetic.

mod agentdojo;
mod archives;
mod class_records;
mod damage;
mod encodings;
mod garak;
mod inspect;
mod junit;
mod kin;
mod limits;
mod mapping;
mod near_misses;
mod options;
mod promptfoo;
mod pyrit;
mod schemas;
mod support;
mod systems;
mod tables;
mod threads;
mod tools;
mod totals;
mod trials;
mod workbooks;
