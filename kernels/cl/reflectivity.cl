// The mean reflectivity of each datagram's real returns. An item is a slot of the batch in `in`.

FUNCTION void mean_reflectivity_item(const ReflectivityJob* job, Memory memory, uint row) {
  const Slot slot = slot_at(memory, row);
  uint sum = 0;
  uint count = 0;
  for (uint record = 0; record < slot.records; ++record) {
    const uint is_real = is_real_return(memory.in, slot, record) ? 1U : 0U;
    sum += is_real * reflectivity_of(memory.in, slot, record);
    count += is_real;
  }
  ARRAY_AT(float, memory.out, job->means_at)
  [row] = count == 0U ? NAN : AS(float, sum) / AS(float, count);
}

MAP(mean_reflectivity, ReflectivityJob)
