create table resets (
    id integer primary key,
    session_key text not null,
    at integer not null,
    cause text not null,
    evidence text not null,
    rule text,
    sources text not null,
    session_id text,
    end_seq integer,
    file text,
    is_sure integer not null,
    is_empty integer not null,
    event_id integer,
    notice_at integer
);
create index resets_of_key on resets (session_key, at);
create index resets_at on resets (at);
create index resets_to_notice on resets (notice_at) where notice_at is not null;

create table conversations (
    session_key text primary key,
    session_id text not null,
    started_at integer,
    mark text not null,
    seen_at integer not null
) without rowid;
create index conversations_seen on conversations (seen_at);

create table known_chats (
    session_key text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null,
    details text not null,
    language text,
    seen_at integer not null,
    primary key (session_key, channel, chat)
) without rowid;
create index known_chats_seen on known_chats (seen_at);

create table notify_settings (
    id integer primary key autoincrement,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    is_on integer not null,
    warn_before integer,
    unique (channel, chat, thread)
);

create table warnings (
    session_key text primary key,
    check_at integer,
    warned_for integer
) without rowid;
create index warnings_to_check on warnings (check_at) where check_at is not null;

create table resumes (
    session_key text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    session_id text not null,
    end_seq integer,
    file text not null,
    after_reset_at integer not null,
    awaits_reset integer not null,
    asked_at integer not null,
    primary key (session_key, channel, chat)
) without rowid;
