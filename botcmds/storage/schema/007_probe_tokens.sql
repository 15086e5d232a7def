alter table probes add column charged_tokens integer not null default 0;
