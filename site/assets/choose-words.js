// The sentences of an answer: the twins of text.py and gaps.py in compare/choose/. A test holds them together.
"use strict";

EB.chooseWords = (rules) => {
  const worded = (sentence, values) => sentence.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  const share = (saving) => `${Math.round((saving ?? 0) * 100)}%`;
  const percent = (part) => `${Number((part * 100).toPrecision(6))}%`;
  const nameOf = ({ offer }) => `${offer.label} on ${offer.hardware}`;
  const sorted = (values) => EB.distinct(values).sort();

  function dollars(amount) {
    if (!amount) return "–";
    return `$${amount.toLocaleString("en-US", { maximumFractionDigits: 0, roundingMode: "halfEven" })}`;
  }

  // Pairs of workload and hardware, as "the agent workload on h100; the chat workload on h100, h200".
  function places(pairs) {
    return sorted(pairs.map(([workload]) => workload)).map((workload) => {
      const hardware = sorted(pairs.filter(([other]) => other === workload).map(([, name]) => name));
      return worded(rules.gaps.place, { workload, hardware: hardware.join(", ") });
    }).join("; ");
  }

  const reasons = (points) => sorted(points.map((point) => point.reason)).join(" or ");

  // For a question that none of the model's offers fits.
  function gap({ model, scenario, hardware }, { offers, unusable }) {
    const { gaps } = rules;
    if (!offers.length && !unusable.length) return worded(gaps.nothing, { model });

    const asked = worded(hardware ? gaps.place : gaps.any_place, { workload: scenario, hardware });
    const here = unusable.filter((each) => each.scenarios.includes(scenario) && [null, each.hardware].includes(hardware));
    const sentences = [worded(here.length ? gaps.unusable : gaps.absent, { model, asked, reasons: reasons(here) })];
    if (offers.length) {
      const alike = offers.filter((offer) => offer.scenario === scenario);
      const pairs = (alike.length ? alike : offers).map((offer) => [offer.scenario, offer.hardware]);
      sentences.push(worded(gaps.usable_elsewhere, { places: places(pairs) }));
    } else if (!here.length) {
      const pairs = unusable.map((point) => [point.workload, point.hardware]);
      sentences.push(worded(gaps.unusable_elsewhere, { places: places(pairs), reasons: reasons(unusable) }));
    }
    return sentences.join(" ");
  }

  // The two parts of the advice `unproven`.
  function doubts(answer, current) {
    if (!answer.doubt) return {};
    const values = {
      current,
      saving: share(answer.measured),
      rival: nameOf(answer.rival),
      top: answer.rival.most === Infinity ? "" : EB.format(answer.rival.most),
      worst: answer.least >= 0.005 ? `only ${share(answer.least)}` : "nothing",
    };
    const measured = answer.measured === null ? rules.doubts.unsized : rules.doubts.saving;
    return { measured: worded(measured, values), doubt: worded(rules.doubts[answer.doubt], values) };
  }

  // `data` has the model's offers and its unusable points.
  function advice(question, answer, data) {
    const current = rules.engines[question.current];
    return worded(rules.advice[answer.advice], {
      current,
      hardware: answer.options[0]?.offer.hardware,
      least: share(answer.least),
      most: share(answer.most),
      gap: answer.options.length ? "" : gap(question, data),
      ...doubts(answer, current),
    });
  }

  function basis({ sizing, outvoted }) {
    const sentences = [sizing.headroom ? rules.bases.closed_loop : rules.bases.open_loop];
    if (outvoted.length) sentences.push(rules.bases.outvoted);
    return worded(sentences.join(" "), {
      load: sizing.load.text,
      headroom: percent(sizing.headroom),
      measured: EB.format(sizing.load.request_s),
      sized: EB.format(sizing.request_s),
      outvoted: outvoted.join(" and "),
    });
  }

  // Empty unless the best set-up is shown to answer worse than another.
  function qualityWarning(answer) {
    const loss = answer.best?.offer.quality_loss;
    if (!loss) return "";
    const { worse, instead, unscored } = rules.quality_warnings;
    const sentences = [worded(worse, { loss })];
    const other = EB.withoutLoss(answer);
    if (other) {
      const { label, hardware, quality_score } = other.offer;
      sentences.push(worded(instead, { label, hardware, replicas: other.replicas, cost: dollars(other.monthly) }));
      if (quality_score === null) sentences.push(unscored);
    }
    return sentences.join(" ");
  }

  // Empty unless the answer rests on a single start.
  function provisionalNote(question, answer) {
    const found = EB.singleStarts(question, answer);
    return found.length ? worded(rules.bases.provisional, { labels: found.map(nameOf).join(" and ") }) : "";
  }

  return { dollars, percent, advice, basis, qualityWarning, provisionalNote };
};
