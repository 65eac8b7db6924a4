export const POSTGRES_URL = /^postgres(ql)?:\/\//i;
