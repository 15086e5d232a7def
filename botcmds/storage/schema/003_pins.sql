create table pins (
    id integer primary key,
    text text not null,
    day text not null,
    state text not null,
    agent text not null,
    file text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    thread_alias text not null collate nocase,
    user text not null,
    by_owner integer not null,
    owner_chat text not null,
    language text not null,
    removed_at integer,
    removed_by text not null
);
create index pins_of_chat on pins (channel, chat, removed_at) where chat != '';
create index pins_of_file on pins (removed_at, agent) where file != '';
create index pins_removed on pins (removed_at) where removed_at is not null;

create table pin_notices (
    agent text primary key
) without rowid;
