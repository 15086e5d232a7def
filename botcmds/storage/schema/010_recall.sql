-- A chat can have several things brought back at once. Each is still only pointed at.
alter table resumes rename to resumes_before;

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
    kind text not null default 'conversation',
    ref text not null default '',
    source_key text not null default '',
    places text not null default '[]',
    primary key (session_key, channel, chat, kind, ref)
) without rowid;

insert into resumes select *, 'conversation', '', '', '[]' from resumes_before;
drop table resumes_before;

create table autorecall (
    session_key text not null,
    channel text not null,
    chat text not null collate nocase,
    thread text not null collate nocase,
    primary key (session_key, channel, chat)
) without rowid;
