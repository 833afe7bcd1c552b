// The decision of headroom.py, sizing.py and decision.py in compare/choose/, function for function.
// A test holds the two together.
"use strict";

(() => {
  function erlangC(slots, busy) {
    let refused = 1;
    for (let count = 1; count <= slots; count++) refused = (busy * refused) / (count + busy * refused);
    return refused / (1 - (busy / slots) * (1 - refused));
  }

  function lateShare({ each_s, spare_s }, rate) {
    const busy = rate * each_s;
    return busy * Math.exp((-(1 - busy) * spare_s) / each_s);
  }

  function usableShare(users, rate, percentile, prefill, rules) {
    const allowed = (rules.queueing_share * (100 - percentile)) / 100;
    let [low, high] = [0, 1];
    for (let turn = 0; turn < rules.halvings; turn++) {
      const share = (low + high) / 2;
      const delayed = erlangC(users, share * users) + (prefill ? lateShare(prefill, share * rate) : 0);
      if (delayed < allowed) low = share;
      else high = share;
    }
    const scale = 10 ** (1 - Math.floor(Math.log10(high)));
    return Math.floor(high * scale) / scale;
  }

  function outcome(load, target) {
    const tails = load.tails[target.percentile];
    const limits = [[target.ttft_ms, tails[0]], [target.tpot_ms, tails[1]]].filter(([limit]) => limit !== null);
    if (limits.some(([limit, tail]) => tail.limit_ms === null || tail.limit_ms > limit)) return "missed";
    if (load.overloaded) return load.open_loop ? "missed" : "inconclusive";
    return load.sustained && limits.every(([, tail]) => tail.conclusive) ? "met" : "inconclusive";
  }

  const levels = (loads) => loads.map((load) => load.level);
  const missedLevels = (loads, target) => levels(loads.filter((load) => outcome(load, target) === "missed"));

  function trusted(loads, target) {
    const missed = missedLevels(loads, target);
    const isMet = (load) => load.request_s && !missed.includes(load.level) && outcome(load, target) === "met";
    const met = loads.filter(isMet);
    let [lead, bestLead, top] = [0, 0, 0];
    for (const level of [...new Set([...missed, ...levels(met)])].sort((a, b) => a - b)) {
      lead += missed.includes(level) ? -1 : 1;
      if (lead > bestLead) [bestLead, top] = [lead, level];
    }
    return met.filter((load) => load.level <= top);
  }

  function ceiling(loads, target) {
    const all = missedLevels(loads, target);
    const kept = levels(loads.filter((load) => load.sustained && !load.overloaded && !all.includes(load.level)));
    const missed = Math.min(...all.filter((level) => level > Math.max(0, ...kept)));
    if (missed === Infinity || loads[0].open_loop) return missed;
    if (missed === 1) return 0;
    const sound = loads.filter((load) => load.level <= missed && !load.overloaded);
    if (sound.some((load) => load.level === missed)) return Math.max(...sound.map((load) => load.request_s_high));
    return Math.min(...sound.map((load) => (load.request_s_high * missed) / load.level));
  }

  function prefillOf(load, met, target) {
    if (target.ttft_ms === null) return null;
    const means_s = met.filter((other) => other.ttft_mean_ms).map((other) => other.ttft_mean_ms / 1000);
    const each_s = Math.min(1 / load.request_s, ...means_s);
    const unqueued = Math.min(...met.map((other) => other.tails[target.percentile][0].limit_ms));
    return { each_s, spare_s: (target.ttft_ms - unqueued) / 1000 };
  }

  function withHeadroom(load, met, target, rules) {
    const share = usableShare(load.level, load.request_s, target.percentile, prefillOf(load, met, target), rules);
    return { load, request_s: share * load.request_s, request_s_low: share * load.request_s_low, headroom: 1 - share };
  }

  function asServed(load) {
    const [request_s, request_s_low] = [load.request_s, load.request_s_low].map((rate) => Math.min(load.level, rate));
    return { load, request_s, request_s_low, headroom: 0 };
  }

  function obstacleOf(loads, target, most) {
    if (loads.some((load) => outcome(load, target) === "met")) return "mixed";
    if (most < Infinity && missedLevels(loads, target).includes(Math.min(...levels(loads)))) return "missed";
    if (loads.every((load) => load.overloaded)) return "failing";
    return loads.some((load) => load.sustained) ? "few" : "unsustained";
  }

  function capacity(loads, target, rules) {
    const [open, closed] = [loads.filter((load) => load.open_loop), loads.filter((load) => !load.open_loop)];
    const sizings = trusted(open, target).map(asServed);
    let most = ceiling(open, target);
    if (!(sizings.length && most < Infinity)) {
      const met = trusted(closed, target);
      const refutedFrom = Math.min(...missedLevels(open, target));
      const derived = met.map((load) => withHeadroom(load, met, target, rules));
      sizings.push(...derived.filter((each) => each.request_s < refutedFrom));
      const closedMost = ceiling(closed, target);
      if (sizings.every((each) => each.request_s <= closedMost)) most = Math.min(most, closedMost);
    }
    if (!sizings.length) return { sizing: null, most, obstacle: obstacleOf(loads, target, most), outvoted: [] };
    const sizing = sizings.reduce((best, each) => (each.request_s > best.request_s ? each : best));
    const lighter = loads.filter((load) => load.open_loop === sizing.load.open_loop && load.level < sizing.load.level);
    const outvoted = lighter.filter((load) => outcome(load, target) === "missed").map((load) => load.text);
    return { sizing, most, obstacle: null, outvoted: EB.distinct(outvoted) };
  }

  function addsTo(older, newer, target) {
    if (!older.sizing) return false;
    const { request_s, load: sized } = older.sizing;
    if (request_s <= (newer.sizing?.request_s ?? 0) || request_s >= newer.most) return false;
    const alike = newer.offer.loads.filter((load) => load.open_loop === sized.open_loop);
    const metAsMuch = alike.some((load) => load.level >= sized.level && outcome(load, target) === "met");
    const missedAlready = missedLevels(alike, target).some((level) => level <= sized.level);
    return !metAsMuch && !missedAlready;
  }

  const replicasFor = (rate, each) => Math.max(Math.ceil(rate / each - 1e-9), 1);

  function optionOf(offer, question, rules) {
    const found = capacity(offer.loads, question.target, rules);
    const { sizing } = found;
    const prices = offer.devices.map((device) => question.prices[device]);
    const price = prices.length && prices.every(Boolean) ? prices.reduce((sum, each) => sum + each) : null;
    const replicas = sizing && replicasFor(question.request_s, sizing.request_s);
    const tokens = sizing && (sizing.load.output_tok_s * sizing.request_s) / sizing.load.request_s;
    return {
      offer, ...found, price, replicas,
      provisional: sizing ? sizing.load.provisional : offer.loads.some((load) => load.provisional),
      monthly: replicas && price && replicas * price * rules.hours_per_month,
      perMtok: price && tokens ? (price / (tokens * 3600)) * 1e6 : null,
    };
  }

  function byOneMethod(options, target) {
    return [...EB.groupBy(options, ({ offer }) => offer.server).values()].flatMap((sameServer) => {
      const byMethod = EB.groupBy(sameServer, ({ offer }) => offer.method ?? 0);
      const newestFirst = [...byMethod.keys()].sort((a, b) => b - a).map((method) => byMethod.get(method));
      return newestFirst.reduce((standing, older) => {
        const adding = older.filter((option) => standing.every((newer) => addsTo(option, newer, target)));
        return adding.length ? adding : standing;
      });
    });
  }

  function rank({ monthly, replicas, sizing, obstacle }) {
    const spare = sizing ? sizing.request_s * replicas : 0;
    return [monthly ?? Infinity, replicas ?? Infinity, -spare, obstacle === "missed" ? 1 : 0];
  }

  const byRank = (a, b) => rank(a).map((value, index) => value - rank(b)[index]).find(Boolean) ?? 0;
  const isWorthIt = (saving, rules) => saving > rules.worth_switching + 1e-9;

  function adviceOn(least, most, rules) {
    if (isWorthIt(least, rules)) return "switch";
    return isWorthIt(most, rules) ? "unproven" : "stay";
  }

  function doubtOf(measured, withRivalAtTop, rival, rules) {
    if (measured !== null && !isWorthIt(measured, rules)) return "small";
    if (isWorthIt(withRivalAtTop, rules)) return "noisy";
    return rival.most === Infinity ? "unbounded" : "bracket";
  }

  function whetherToSwitch(options, question, rules) {
    const [best] = options;
    const hourly = (option, each) => (each ? replicasFor(question.request_s, each) * option.price : Infinity);
    const isCurrent = ({ offer }) => offer.engine === question.current && offer.cpu_host === best.offer.cpu_host;
    const own = options.filter(isCurrent);
    const tied = own.find((option) => option.monthly === best.monthly);
    if (tied) return { options, best: tied, advice: "already" };
    const held = own.filter(({ offer, price }) => price && offer.method === best.offer.method);
    if (!held.length) return { options, best, advice: "current_unknown" };

    const atBest = Math.min(...held.map((option) => hourly(option, option.most)));
    const rival = held.find((option) => hourly(option, option.most) === atBest);
    if (atBest === Infinity) return { options, best, rival, advice: "must_switch" };
    const atWorst = Math.min(...held.map((option) => hourly(option, option.sizing?.request_s_low)));
    const least = 1 - hourly(best, best.sizing.request_s_low) / atBest;
    const most = 1 - hourly(best, best.most) / atWorst;

    const asSized = hourly(best, best.sizing.request_s);
    const heldAsSized = held.filter((option) => option.sizing).map((option) => hourly(option, option.sizing.request_s));
    const measured = heldAsSized.length ? 1 - asSized / Math.min(...heldAsSized) : null;
    const advice = adviceOn(least, most, rules);
    const doubt = advice === "unproven" ? doubtOf(measured, 1 - asSized / atBest, rival, rules) : null;
    return { options, best, advice, least, most, measured, rival, doubt };
  }

  EB.fitsQuestion = (offer, { scenario, hardware }) => {
    return offer.scenario === scenario && [null, offer.hardware].includes(hardware);
  };

  // `offers` are those of the question's model.
  EB.choose = (offers, question, rules) => {
    const asked = offers.filter((offer) => EB.fitsQuestion(offer, question));
    const options = byOneMethod(asked.map((offer) => optionOf(offer, question, rules)), question.target).sort(byRank);
    if (!options.length) return { options, advice: "unmeasured" };
    const [best] = options;
    if (!best.monthly) return { options, advice: best.sizing ? "unpriced" : "unmet" };
    if (question.current === null) return { options, best, advice: "cheapest" };
    return whetherToSwitch(options, question, rules);
  };

  EB.singleStarts = ({ target }, { best, rival }) => {
    const found = best?.provisional ? [best] : [];
    const misses = rival?.offer.loads.filter((load) => outcome(load, target) === "missed") ?? [];
    if (rival?.provisional || misses.some((load) => load.provisional)) found.push(rival);
    return found;
  };

  EB.withoutLoss = ({ best, options }) => {
    if (!best?.offer.quality_loss) return null;
    return options.find(({ offer, monthly }) => monthly && !offer.quality_loss) ?? null;
  };

  const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);
  EB.shell = (words) => words.map(quoted).join(" ");

  const workloadOf = (question) => question.scenario.split(":")[0];
  const runCommand = (...words) => EB.shell(["enginebench", "run", ...words, "starts=3"]);

  // The overrides with which today's recipe starts the offer's set-up.
  function sameSetup(offer, runnable) {
    const overrides = [...offer.part_overrides, ...offer.overrides];
    const keys = overrides.map((text) => text.replace(/^\++/, "").split("=")[0]);
    if (keys.includes("engine.version") || offer.version === null || runnable.version === null) return overrides;
    const mayDiffer = offer.version !== runnable.version || keys.includes("engine");
    return mayDiffer ? [...overrides, `engine.version=${offer.version}`] : overrides;
  }

  function openLoopSearch(question, { best }, rules) {
    const first = Math.max(best?.sizing.request_s ?? rules.first_request_s, rules.least_request_s);
    const key = `workloads.${workloadOf(question)}`;
    const limits = ["percentile", "ttft_ms", "tpot_ms"].map((name) => {
      const limit = question.target[name];
      return `${key}.target.${name}=${limit === null ? "null" : Number(limit.toPrecision(10))}`;
    });
    return [`${key}.rate=${Number(first.toPrecision(2))}`, `${key}.search=true`, ...limits];
  }

  EB.openLoopRun = (question, answer, rules) => {
    const workload = workloadOf(question);
    const search = openLoopSearch(question, answer, rules);
    const selection = [`workloads=[${workload}]`];
    const runnableOf = ({ offer }) => rules.runnables.find((each) => each.recipe === offer.recipe);
    if (answer.best?.sizing.headroom) {
      const { offer } = answer.best;
      const runnable = runnableOf(answer.best);
      if (runnable) {
        const selected = runnable.unselectable.includes(workload) ? [] : selection;
        const same = [...sameSetup(offer, runnable), ...selected, ...offer.traffic_overrides];
        return runCommand(offer.recipe, ...same, ...search);
      }
    } else if (!rules.open_advice.includes(answer.advice) || answer.options.every(runnableOf)) {
      return null;
    }
    return EB.shell([...selection, ...search]);
  };

  const preferring = (items, test) => (items.some(test) ? items.filter(test) : items);

  function contest(found, question, answer) {
    const best = answer.best.offer;
    const priced = answer.options.filter(({ offer, price }) => offer.engine === question.current && price);
    const hardware = [best.hardware, ...priced.map(({ offer }) => offer.hardware)];
    let held = found.filter((each) => each.engine === question.current);
    if (!held.length) return [];
    held = preferring(held, (each) => hardware.includes(each.hardware));
    held = preferring(held, (each) => each.workloads.includes(workloadOf(question)));
    return found.filter((each) => held.includes(each) || each.recipe === best.recipe);
  }

  EB.settlingRuns = (question, answer, rules) => {
    if (!rules.open_advice.includes(answer.advice)) return [];
    const possible = rules.runnables
      .filter((each) => each.model === question.model && [null, each.hardware].includes(question.hardware))
      .filter((each) => Object.hasOwn(each.selections, question.scenario));
    const found = answer.best
      ? contest(possible, question, answer)
      : preferring(possible, (each) => each.workloads.includes(workloadOf(question)));
    const search = openLoopSearch(question, answer, rules);
    const selection = (each) => {
      const compared = [answer.best, answer.rival].find((option) => option?.offer.recipe === each.recipe);
      return [...(compared ? sameSetup(compared.offer, each) : []), ...each.selections[question.scenario]];
    };
    const groups = EB.groupBy(found, (each) => JSON.stringify([each.hardware, selection(each)]));
    return [...groups.values()].map((rivals) => {
      return runCommand(...rivals.map((each) => each.recipe), ...selection(rivals[0]), ...search);
    });
  };
})();
