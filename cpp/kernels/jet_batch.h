// Jets of kLanes vertices at once: a Complex per channel, a lane per vertex.
#pragma once

struct JetBatch {
  Complex channel[kMaxChannels + kBandFloats / 2];  // whole vectors may spill past the last one
};

// Lane i takes the jet at row(i).
template <class Row> JV_INLINE void load_jets(int channels, Row row, JetBatch& batch) {
  for (int f = 0; f < 2 * channels; f += kLanes) {
    Floats rows[kLanes];
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = load_first(row(i) + f, 2 * channels - f);
    transpose(rows);
    JV_UNROLL
    for (int i = 0; i < kLanes; i += 2) batch.channel[(f + i) / 2] = {rows[i], rows[i + 1]};
  }
}

// Spare lanes repeat the last jet.
void load_jets(int channels, const float* jets, int count, JetBatch& batch) {
  load_jets(channels, [&](int i) { return jets + lesser(i, count - 1) * 2 * channels; }, batch);
}

void store_jets(int channels, const JetBatch& batch, int count, float* jets) {
  for (int f = 0; f < 2 * channels; f += kLanes) {
    Floats rows[kLanes];
    JV_UNROLL
    for (int i = 0; i < kLanes; i += 2)
      rows[i] = batch.channel[(f + i) / 2].re, rows[i + 1] = batch.channel[(f + i) / 2].im;
    transpose(rows);
    JV_UNROLL
    for (int i = 0; i < kLanes; ++i)
      if (i < count) store_first(jets + i * 2 * channels + f, rows[i], 2 * channels - f);
  }
}

// J(x + d) is about J(x) exp(i k.d).
void shift_phases(const Bank& bank, Floats dx, Floats dy, JetBatch& batch) {
  for (int j = 0; j < bank.channels; ++j)
    batch.channel[j] = batch.channel[j] * rotation(dx * bank.waves[j].x + dy * bank.waves[j].y);
}
