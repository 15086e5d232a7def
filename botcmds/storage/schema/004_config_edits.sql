create table config_edits (
    id integer primary key autoincrement,
    at integer not null,
    command text not null,
    files text not null,
    is_written integer not null
);
