__global__ void typo(int n, const float* x, float* out) { out[0] = undeclared; }
