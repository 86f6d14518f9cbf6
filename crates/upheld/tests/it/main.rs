mod api;
mod guard;
mod language;
mod reference;
