-- What `/session resume` brings back is still only pointed at.
alter table resumes add column part text not null default 'whole';

create table restored_hits (
    session_key text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    ref text not null,
    after_reset_at integer not null,
    asked_at integer not null,
    primary key (session_key, channel, chat, ref)
) without rowid;

create table autorecall (
    session_key text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    primary key (session_key, channel, chat)
) without rowid;
