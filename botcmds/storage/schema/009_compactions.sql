create table compactions (
    id integer primary key,
    session_key text not null,
    at integer not null,
    is_summary_empty integer not null,
    notice_at integer,
    unique (session_key, at)
);
create index compactions_at on compactions (at);
create index compactions_to_notice on compactions (notice_at) where notice_at is not null;

alter table warnings add column compaction_warned_in text;

alter table events add column user_name text not null default '';
