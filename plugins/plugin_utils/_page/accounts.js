// The core-hours that orphans have cost, by calendar week and by account.

const AS_IN_THE_CSV = new Intl.NumberFormat("en", { minimumFractionDigits: 2 });
const coreHours = (seconds) => AS_IN_THE_CSV.format(hours(seconds));
const CORE_HOURS = { "Core-hours": byField("seconds", coreHours), Repairs: byField("repairs") };
const LOSS_COLUMNS = {
  ...ACCOUNT,
  "Last 7 days": byField("week", coreHours),
  "Last 30 days": byField("month", coreHours),
  Ever: byField("ever", coreHours),
};
const WEEK_COLUMNS = {
  Week: byField("week", (week) => link(week, "accounts", week)),
  From: column((week) => date(week.first_day)),
  To: column((week) => date(week.last_day)),
  ...CORE_HOURS,
};

function totalOf(seconds) {
  return `In total, ${coreHours(seconds)} core-hours`;
}

function weekView(name) {
  const week = pool.lost_by_week.find((one) => one.week === name);
  if (!week) {
    return noSuchView();
  }
  return [
    heading(`Core-hours lost to orphans in ${name}`),
    text(`From ${date(week.first_day)} to ${date(week.last_day)}, in UTC. ${totalOf(week.seconds)}.`),
    listing("By account", week.accounts, { ...ACCOUNT, ...CORE_HOURS }),
  ];
}

function accountsView(week) {
  if (week) {
    return weekView(week);
  }
  const title = heading("Core-hours lost to orphans");
  if (!pool.lost_by_week.length) {
    return [title, nothingSoFar("No run has seen an orphan use CPU.")];
  }
  const since = date(pool.lost_by_week.at(-1).first_day);
  const lastDays = quiet(`The last days are those before ${stamp(pool.time)}.`);
  return [
    title,
    text(`${totalOf(pool.lost_seconds)} since ${since}. accounts.csv has them for a spreadsheet.`),
    halfWidth(listing("By calendar week", pool.lost_by_week, WEEK_COLUMNS)),
    halfWidth(listing("By account", pool.lost_by_account, LOSS_COLUMNS, lastDays)),
  ];
}

// The weeks of one account, with only its own figures.
function weeksOf(isTheAccount) {
  const weeks = [];
  for (const week of pool.lost_by_week) {
    for (const own of week.accounts.filter(({ account }) => isTheAccount(account))) {
      weeks.push({ ...week, ...own });
    }
  }
  return weeks;
}
